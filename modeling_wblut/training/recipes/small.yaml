# The histogram model: it needs no download, and trains on a CPU. It was the default of 0.1.0, whose runs resume by it.
warmth: 14
cast_count: 8192
epochs: 170
learning_rate: 0.003
weight_decay: 0.1
mixed_precision: bf16
