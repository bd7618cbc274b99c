# Fine-tuning, in minutes on a CPU. It is the recipe whenever --init_from is given and --config is not.
init_from: default
cast_count: 512
everyday_share: 0.5
validation_share: 0.15
triplet_weight: 0
late_triplet_weight: 0
keep_weight: 3

epochs: 3
batch_size: 8
optimizer: adam
learning_rate: 0.0003
backbone_rate: 0
weight_decay: 0
checkpoint_steps: 200
output_dir: runs/tuned
