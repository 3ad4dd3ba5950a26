"""What is decided before any job runs: splits, resources and what makes a job rerun."""
