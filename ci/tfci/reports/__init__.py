"""What people read: the terminal and the HTML report."""
