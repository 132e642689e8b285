"""What is measured on an export's answers: means, win rates, comparisons, and the clusters that their intervals use."""
