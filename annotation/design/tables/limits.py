"""The most that one file may hold."""

MAX_BYTES = 200_000_000
LIMITS = {
    "bytes": MAX_BYTES,
    "unpacked bytes": 500_000_000,
    "rows": 1_000_000,
    "cells": 50_000_000,
}
