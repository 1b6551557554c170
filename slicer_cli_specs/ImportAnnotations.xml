<?xml version="1.0" encoding="UTF-8"?>
<executable>
  <category>Kidney</category>
  <title>Import annotations</title>
  <description>Adds the outlines of a HistomicsUI, QuPath, ImageScope, ASAP or Supervisely file, or of a label mask, to the slide.</description>
  <version>0.1.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Slide</label>
    <description>What to work on</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>The slide that the annotations belong to</description>
      <channel>input</channel>
      <index>0</index>
    </image>
    <file reference="_girder_id_">
      <name>annotations</name>
      <longflag>annotations</longflag>
      <label>Annotation file</label>
      <description>Upload it to any folder first</description>
      <channel>input</channel>
    </file>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Seldom needed</description>
    <string>
      <name>layer_names</name>
      <longflag>layer</longflag>
      <label>Your layer names</label>
      <description>If they are not the usual ones, as in: Layer 1=tubules; Vessels=arteries</description>
      <default></default>
    </string>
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
