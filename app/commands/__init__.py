"""What each command does. `app/cli.py` imports one only when it is run."""
