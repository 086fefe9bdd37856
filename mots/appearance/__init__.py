"""What objects look like: features from a network, and the comparisons made on them."""
