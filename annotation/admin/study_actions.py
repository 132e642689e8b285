from annotation.authoring.admin import designing
from annotation.modelruns.admin import runs
from annotation.recruiting.admin import recruiting
from annotation.studies.admin.sections import Section, add_section, all_actions

for order, heading, module in (10, "Design", designing), (20, "Recruit and pay", recruiting), (40, "Models", runs):
    if hasattr(module, "ACTIONS") and not set(module.ACTIONS) & set(all_actions()):
        add_section(Section(order, heading, module.ACTIONS, getattr(module, "panel", None), None, module is runs))
ACTIONS = all_actions()
