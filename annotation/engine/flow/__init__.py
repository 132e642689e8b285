"""What a participant is shown, how their answers are read, and which page comes next."""
