from annotation.engine.flow.script import Script, Terms


def terms_of(script: Script) -> Terms:
    return script.terms
