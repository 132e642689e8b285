"""Made-up batch results, and their mapping."""

ANN, BO = "A1MADEUPWORKER", "A2MADEUPWORKER"
MAPPING = """id = "id"
item = { id = "Input.id{n}", text = "Input.text{n}" }

[[question]]
name = "answer"
options = ["Yes", "No"]
answer = "Answer.choice{n}"
gold = "Input.label{n}"

[[question]]
name = "comment"
kind = "text"
answer = "Answer.comment"
"""


def assignment(number, worker, answers=("Yes", "No"), **changes):
    row = {"AssignmentId": f"3MADEUPTASK{number}", "WorkerId": worker, "AssignmentStatus": "Approved"}
    row |= {"AcceptTime": f"Tue Oct 08 23:0{number}:00 PDT 2019", "SubmitTime": "Wed Dec 18 10:00:00 PST 2019"}
    row |= {"WorkTimeInSeconds": "60", "Answer.comment": "{}"}
    for n, (key, label, answer) in enumerate(zip("ab", ("Yes", "No"), answers, strict=True), 1):
        row |= {f"Input.id{n}": key, f"Input.text{n}": f"=Text {key}", f"Input.label{n}": label}
        row |= {f"Answer.choice{n}": answer}
    return row | {name.replace("_", "."): value for name, value in changes.items()}
