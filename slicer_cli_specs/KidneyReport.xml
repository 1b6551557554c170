<?xml version="1.0" encoding="UTF-8"?>
<executable>
  <category>Kidney</category>
  <title>Kidney report</title>
  <description>Outlines cortex, medulla, glomeruli, tubules and arteries, and measures them. The report and workbook go in the folder "nephrokit results" beside the slide. Layers that you have corrected are kept and measured. For research use.</description>
  <version>0.1.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Slide</label>
    <description>What to analyse</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>A brightfield kidney section: PAS, H&amp;E, silver or trichrome</description>
      <channel>input</channel>
      <index>0</index>
    </image>
    <string-enumeration>
      <name>species</name>
      <longflag>species</longflag>
      <label>Species</label>
      <description>Sets the smallest structures that count, and the reference ranges</description>
      <element>human</element>
      <element>mouse</element>
      <element>rat</element>
      <default>human</default>
    </string-enumeration>
    <region shapes="rectangle,polygon,multi">
      <name>region</name>
      <longflag>region</longflag>
      <label>Region</label>
      <description>Draw one or more to analyse only those. -1,-1,-1,-1 is the whole slide</description>
      <default>-1,-1,-1,-1</default>
    </region>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Seldom needed</description>
    <boolean>
      <name>force</name>
      <longflag>force</longflag>
      <label>Start afresh</label>
      <description>Draw corrected layers again too. The corrected ones stay, with "(set aside)" after their names</description>
      <default>false</default>
    </boolean>
    <file reference="_girder_id_">
      <name>model</name>
      <longflag>model</longflag>
      <label>Model</label>
      <description>A model.zip from TrainModel, in place of the shipped model of its role</description>
      <channel>input</channel>
    </file>
    <file reference="_girder_id_">
      <name>second_model</name>
      <longflag>second-model</longflag>
      <label>Second model</label>
      <description>Another, for another role</description>
      <channel>input</channel>
    </file>
    <double>
      <name>mpp</name>
      <longflag>mpp</longflag>
      <label>Microns per pixel</label>
      <description>For a slide that does not record its scale. 0 takes it from the slide</description>
      <default>0</default>
    </double>
    <boolean>
      <name>override_mpp</name>
      <longflag>override-mpp</longflag>
      <label>Overrule the slide's scale</label>
      <description>Use the microns per pixel above even if the slide records another value</description>
      <default>false</default>
    </boolean>
    <string-enumeration>
      <name>device</name>
      <longflag>device</longflag>
      <label>Device</label>
      <description>auto uses a GPU if there is one</description>
      <element>auto</element>
      <element>cpu</element>
      <element>cuda</element>
      <default>auto</default>
    </string-enumeration>
    <integer>
      <name>workers</name>
      <longflag>workers</longflag>
      <label>Processor cores</label>
      <description>0 uses all that the job is allowed</description>
      <default>0</default>
    </integer>
    <string>
      <name>girderApiUrl</name>
      <longflag>girderApiUrl</longflag>
      <label>Archive address</label>
      <description>Leave blank: the archive fills it in</description>
      <default></default>
    </string>
    <string>
      <name>girderToken</name>
      <longflag>girderToken</longflag>
      <label>Archive token</label>
      <description>Leave blank: the archive fills it in</description>
      <default></default>
    </string>
  </parameters>
</executable>
