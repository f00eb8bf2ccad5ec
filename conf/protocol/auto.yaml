# holdout where labelled test pages are marked, else cv.
name: auto
folds: 5
repeats: 1
train_script: null  # train on this script only, such as arabic; null: all
test_script: null   # score this script only
text: null          # use only pages with this text, such as free or fixed
exclude_seen: all   # evaluate leaves out what the model saw: all, copies (trust no writer id), none
