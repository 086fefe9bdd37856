"""The default segmenter and the adapters for other frameworks. Each module loads only when chosen."""
