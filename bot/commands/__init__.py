"""What each subcommand does, apart from its arguments and printing."""
