"""Countries by ISO 3166 code and by name, since platforms differ in which they take."""

from studytext.matching import fold

COUNTRIES = {
    **{"AR": "Argentina", "AT": "Austria", "AU": "Australia", "BE": "Belgium", "BR": "Brazil", "CA": "Canada"},
    **{"CH": "Switzerland", "CL": "Chile", "CO": "Colombia", "CZ": "Czech Republic", "DE": "Germany"},
    **{"DK": "Denmark", "EE": "Estonia", "EG": "Egypt", "ES": "Spain", "FI": "Finland", "FR": "France"},
    **{"GB": "United Kingdom", "GR": "Greece", "HR": "Croatia", "HU": "Hungary", "ID": "Indonesia", "IE": "Ireland"},
    **{"IL": "Israel", "IN": "India", "IS": "Iceland", "IT": "Italy", "JP": "Japan", "KE": "Kenya", "KR": "Korea"},
    **{"LT": "Lithuania", "LU": "Luxembourg", "LV": "Latvia", "MX": "Mexico", "NG": "Nigeria", "NL": "Netherlands"},
    **{"NO": "Norway", "NZ": "New Zealand", "PH": "Philippines", "PL": "Poland", "PT": "Portugal", "SE": "Sweden"},
    **{"SG": "Singapore", "SI": "Slovenia", "SK": "Slovakia", "TR": "Turkey", "US": "United States"},
    **{"VN": "Vietnam", "ZA": "South Africa"},
}
_CODES = {fold(name): code for code, name in COUNTRIES.items()} | {
    "uk": "GB",
    "great britain": "GB",
    "usa": "US",
    "united states of america": "US",
    "czechia": "CZ",
    "south korea": "KR",
}


def country_key(text: str) -> str:
    """The code, for a code or a name that is listed here. Any other name stays as it was written."""
    folded = fold(text).removeprefix("the ")
    return _CODES.get(folded) or (folded.upper() if len(folded) == 2 else text.strip())


def country_name(key: str) -> str:
    """Name a country as it reads in a sentence."""
    return ("the " if key in ("GB", "US", "NL", "CZ", "PH") else "") + COUNTRIES.get(key, key)
