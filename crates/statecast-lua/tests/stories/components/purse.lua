return Class(function(_, inst)
    inst.replica.purse.gold:set(11)
end)
