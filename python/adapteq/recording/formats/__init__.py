"""One module for each format of recording; `readers` picks among them."""
