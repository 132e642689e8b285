"""How every page writes a time: with its zone. A template gives no format of its own."""

DATETIME_FORMAT = "Y-m-d H:i e"
EXACT_FORMAT = "Y-m-d H:i:s e"  # Where seconds matter: {{ at|date:"EXACT_FORMAT" }}
