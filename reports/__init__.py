"""Result objects, and their rendering as text, JSON, Markdown and HTML. Nothing here computes."""
