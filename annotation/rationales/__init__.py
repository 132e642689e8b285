"""The rationale loop, as an extension. Nothing else imports it: it joins the app through its plugins and hooks."""
