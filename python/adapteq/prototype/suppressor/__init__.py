"""The impulse suppressor."""
