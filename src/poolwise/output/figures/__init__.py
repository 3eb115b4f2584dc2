"""What a figure shows, and its drawing."""
