# One global Otsu threshold at the page's own size. For clean scans of one resolution.
name: paper
binarise: true  # false keeps grey: paper 255, ink below 128
