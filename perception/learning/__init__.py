"""What all the learned models share: the backbone, the frame pool, the training loop and stored weights."""
