# The judge of intended colour, graphics and doubt, around a finished model, which otherwise stays as it is:
#   wblut train --config judge --photos PHOTOS --intended INTENDED --graphics GRAPHICS --init_from CHECKPOINT
part: judge
init_from: default
load_size: 320
drawn_graphics: 3000
balance: true
settle_whites: true
cast_count: 2048
everyday_share: 0.6

steadiness_weight: 30
epochs: 2
batch_size: 256
learning_rate: 0.003
weight_decay: 0.3
mixed_precision: bf16
checkpoint_steps: 250
output_dir: runs/judge
