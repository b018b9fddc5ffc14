import bdi


class Settings(bdi.Parameters):
    factor: float = 1


class Guess(bdi.World):
    parameter_model = Settings
    actions = {"say": 1}
    said = None

    def percepts(self, agent):
        return []

    def act(self, agent, action):
        self.said = action[1]

    def is_over(self):
        return self.said is not None

    def score(self, agent):
        return self.said * self.parameters.factor + self.seed


def make(seed):
    return lambda _: ("say", float("nan") if seed else 7)
