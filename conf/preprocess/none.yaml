# The page as decoded. Blank pages still get a status.
name: none
