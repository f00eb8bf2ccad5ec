# Even out the light, drop edges and margins, and bring the writing to one size.
name: auto
binarise: true  # false keeps grey: paper 255, ink below 128
