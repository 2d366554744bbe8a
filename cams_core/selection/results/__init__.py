"""The results in sentences, tables and charts, alike on the page and without a browser."""
