"""Questions to a stored model: predictions and design charts."""
