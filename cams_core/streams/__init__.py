"""Files and models in, tables out. A file is read in three steps: load, reshape, encode."""
