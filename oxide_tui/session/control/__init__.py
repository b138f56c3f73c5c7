"""What passes between a workspace and its views: jobs, questions, updates and stopping."""
