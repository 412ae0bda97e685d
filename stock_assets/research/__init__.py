"""Running studies, and saving and rerunning them."""
