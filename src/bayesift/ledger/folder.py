from bayesift.system.files import touch as touch
