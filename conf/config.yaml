defaults:
  - _self_
  - features: mlbp
  - classifier: svm
  - preprocess: auto
  - protocol: auto
  - experiment: null

data:
  root: null  # a folder of pages, an archive or one file; null trains on the synthetic demo
  labels: null  # a label table; null reads class folders
  target: null  # the label column; null is gender or, in evaluate, the model's
  skip_broken: false  # go on without the files that cannot be read

model: null  # the model file that evaluate and predict use
device: auto  # auto, cpu, cuda, cuda:1, ...
seed: 0

output_dir: null  # null: a new folder under outputs/
overwrite: false  # replace the results that output_dir holds
cache_dir: ${user_cache:}  # $HWGENDER_CACHE, or the user's cache folder; null turns the cache off
cache_gigabytes: 10

shards: 1  # extract splits the corpus into this many parts
shard: null  # the part to do, from 0; null does them all
