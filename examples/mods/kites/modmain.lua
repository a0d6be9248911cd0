-- In Upside Engine's names: each client makes a kite and flies it, and the server keeps it under the clouds.
--
--   statecast simulate examples/mods/kites --seconds 5

-- Each side has its own scene, and an object finds the one with the same name.
env.Sky = UpsideEngine.new("Scene")
env.Sky:SetName("Sky")
