-- Sends each new mammogram to the modality that Orthanc's configuration names "morava".
function OnStoredInstance(instanceId, tags, metadata, origin)
  if tags['Modality'] == 'MG' and origin['RemoteAet'] ~= 'MORAVA' then
    SendToModality(instanceId, 'morava')
  end
end
