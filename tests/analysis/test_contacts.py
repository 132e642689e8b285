import pytest

from analysis.data.contacts import EMAIL, ID, PHONE, mask_contacts


@pytest.mark.parametrize(
    ("text", "found", "mask"),
    [
        ("Write to {}.", "jane.o'neil+lab@mail.example.co.uk", EMAIL),
        ("'{}'", "zoë@université.fr", EMAIL),
        ("メールは{}です", "taro@example.jp", EMAIL),
        *(("It is {}, thanks", phone, PHONE) for phone in ("+44 20 7946 0958", "+1 (415) 555-2671", "+14155552671")),
        *(
            ("It is {}.", phone, PHONE)
            for phone in ("(415) 555-2671", "415.555.2671", "1-800-555-0199", "415 555 2671")
        ),
        *(("({})", phone, PHONE) for phone in ("07700 900123", "06 12 34 56 78", "0049 30 901820", "555-123-4567")),
        ("{} 9 to 5", "415-555-2671", PHONE),
        ("Call me at {}", "4155552671", PHONE),
        ("tel: {}", "555-0123", PHONE),
        ("I was {} before", "5f3c9a1b2d4e6f7a8b9c0d1e", ID),
        ("I was {} before", "A3QZ7K2M9XW1PL", ID),
        ("My worker ID is {}.", "a3qz7k2m9xw1pl", ID),
        ("SONA id: {}", "48213", ID),
        ("https://other.example/p/{}/", "0f" * 16, ID),
    ],
)
def test_contact_details_are_masked_unless_they_were_shown(text, found, mask):
    typed = text.format(found)

    assert mask_contacts(typed) == text.format(mask)
    assert mask_contacts(typed, lambda: ["Another text.", f"See {found.upper()} for more."]) == typed


def test_a_shown_phone_number_is_known_in_another_spelling_and_hides_no_other():
    typed = "+1 415 555 2671 or 415-555-9999"
    assert mask_contacts(typed, lambda: ["Dial (415) 555-2671."]) == f"+1 415 555 2671 or {PHONE}"


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-05", "05.03.2024 10:30", "05/03/2024", "03-05-2024 1030", "call me on 2024-03-05", "1999-2004"),
        *("1234567890", "1,234,567,890", "1 234 567 890", "3.14159265358", "0.0123456789", "+12.3456789012"),
        *("$4155552671", "+1 000 000 000", "100 200 3000", "1 2 3 4 5 6 7 8 9 10", "12 + 345678901 = 345678913"),
        *("ISBN 0306406152", "978-0-306-40615-7", "192.168.100.1234", "10.1016/0004-3702(93)90069", "pp. 123-456"),
        *("I call it 12345678", "ACKNOWLEDGEMENTS", "AB1234567890", "d41d8cd98f00b204e9800998ecf8427e", "1" * 24),
        *("@home", "P@5 is 0.4", "me@work today", "the participant id is missing", "v1.2.3@2024.10", "007"),
    ],
)
def test_ordinary_numbers_dates_and_words_stay_as_typed(text):
    assert mask_contacts(text) == text
