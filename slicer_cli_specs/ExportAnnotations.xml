<?xml version="1.0" encoding="UTF-8"?>
<executable>
  <category>Kidney</category>
  <title>Export annotations</title>
  <description>Writes all outlines of the slide to one file, in the folder "nephrokit results" beside it.</description>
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
    <string-enumeration>
      <name>format</name>
      <longflag>format</longflag>
      <label>Format</label>
      <description>geojson is for QuPath, and aperio for ImageScope</description>
      <element>geojson</element>
      <element>aperio</element>
      <element>asap</element>
      <element>histomicsui</element>
      <default>geojson</default>
    </string-enumeration>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Seldom needed</description>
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
