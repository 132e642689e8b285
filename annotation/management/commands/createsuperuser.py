from django.contrib.auth.management.commands import createsuperuser

from annotation.management.base import RefusingCommand


class Command(RefusingCommand, createsuperuser.Command):
    help = "Make an account for the admin"
