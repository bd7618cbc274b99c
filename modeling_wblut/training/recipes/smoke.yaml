# Runs the whole pipeline in seconds, on generated pictures. The model that it leaves is of no use on photos.
synthetic_photos: 256
cast_count: 64
epochs: 2
batch_size: 8
checkpoint_steps: 20
output_dir: runs/smoke
