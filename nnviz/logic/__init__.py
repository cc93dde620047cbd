"""Boolean expressions, gates, and networks that compute them."""
