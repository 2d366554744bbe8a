"""Reports to download: one HTML file each, which loads nothing from anywhere."""
