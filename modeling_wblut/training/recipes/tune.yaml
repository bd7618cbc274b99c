# Fine-tuning, in minutes on a CPU. It is the recipe whenever --init_from is given and --config is not.
init_from: default
cast_count: 512
everyday_share: 0.5
backbone_rate: 0
epochs: 5
learning_rate: 0.0003
output_dir: runs/tuned
