# The light map for --local, around a finished global model, which stays as it is:
#   wblut train --config local --photos PHOTOS --init_from CHECKPOINT
part: light_map
init_from: default
epochs: 5  # of some 2,700 photos. Ten times as many scenes fit the simulation better, and other scenes worse.
cast_count: 1024
batch_size: 64
learning_rate: 0.004
mixed_precision: bf16
output_dir: runs/local
