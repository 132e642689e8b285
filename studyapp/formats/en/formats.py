"""How a page writes a time that it gives no format for."""

DATETIME_FORMAT = "Y-m-d H:i e"
