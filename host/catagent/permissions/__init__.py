"""Who acts, what they must ask the user, and how the user is asked."""
