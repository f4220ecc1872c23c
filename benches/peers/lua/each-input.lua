-- Makes a workload whose pass calls `run` on each input and keeps the results.
return function(run)
  return function(inputs)
    local results = {}
    local function pass()
      for index = 1, #inputs do results[index] = run(inputs[index]) end
    end
    return pass, function() return results end
  end
end
