"""The study builder: forms that are made from the settings' own types, and that edit a study file's text."""
