# The light map for --local, around a finished global model, which stays as it is:
#   python training/train_local.py --photos PHOTOS --init_from CHECKPOINT
init_from: default
epochs: 1  # ten fit the simulated scenes better, and other scenes worse
cast_count: 1024
batch_size: 64
learning_rate: 0.004
mixed_precision: bf16
output_dir: runs/local
