return Class(function(_, inst)
    inst.replica.bank.gold:set(22)
end)
