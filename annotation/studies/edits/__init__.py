"""What an edit after launch means for the items, questions, answers and slots of earlier versions."""
